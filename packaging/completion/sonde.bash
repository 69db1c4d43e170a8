# bash completion for sonde. The program works out the candidates: see 'sonde complete --help'.

_sonde() {
	# COMP_WORDS is cut at ':', '=' and '>', all of which specs hold, so pass the line itself.
	# $2 is the end of it that bash will replace.
	mapfile -t COMPREPLY < <("$1" complete --replace "$2" -- "${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
	if [[ ${#COMPREPLY[@]} -eq 1 && ${COMPREPLY[0]} != *' ' ]]; then
		# A spec may go on, as in FUNC%return or p->member. Given one candidate, bash would
		# close the quote and add a space; given two, it adds only what they share.
		COMPREPLY+=("${COMPREPLY[0]} ")
	else
		COMPREPLY=("${COMPREPLY[@]% }")
	fi
}

complete -o default -F _sonde sonde
