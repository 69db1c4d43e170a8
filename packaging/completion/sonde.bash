# bash completion for sonde. The program works out the candidates: see 'sonde complete --help'.

_sonde() {
	# COMP_WORDS is cut at ':', '=' and '>', all of which specs hold, so pass the line itself.
	# $2 is the end of it that bash will replace.
	mapfile -t COMPREPLY < <("$1" complete --replace "$2" -- "${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
	# A spec may go on after a name, as in FUNC%return or p->member.
	if [[ ${#COMPREPLY[@]} -eq 1 && ${COMPREPLY[0]} != *' ' ]]; then
		compopt -o nospace 2>/dev/null
	fi
	COMPREPLY=("${COMPREPLY[@]% }")
}

complete -o default -F _sonde sonde
