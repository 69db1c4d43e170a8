"""T=PATTERN: texts with commas between them, one of which a test's name must hold."""


def matches(pattern, name):
    return any(text in name for text in pattern.split(","))


def may_match_in(pattern, path):
    """Without importing the file, which would build its fixtures."""
    return any(all(part in path.stem or part in path.read_text() for part in text.split("."))
               for text in pattern.split(","))
