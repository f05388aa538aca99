# SPDX-License-Identifier: GPL-3.0-or-later
# Bash completion for sframectl.  The options come from each command's --help.

# Print the index of the command that "lend" or "record" is to run, if it has begun.
_sframectl_lend_command() {
	local i
	for ((i = 2; i <= cword; i++)); do
		case ${words[i]} in
		--)
			((i < cword)) && echo $((i + 1))
			return
			;;
		-[dFjop] | --duration | --frequency | --jobs | --output | --pid | --*-limit)
			((i++))
			;;
		-*) ;;
		*)
			echo "$i"
			return
			;;
		esac
	done
}

_sframectl() {
	local cur prev words cword was_split offset
	_comp_initialize -s -- "$@" || return

	if ((cword == 1)); then
		_comp_compgen -- -W 'add cache check lend record status --help --version'
		return
	fi
	if [[ ${words[1]} == @(lend|record) ]] && offset=$(_sframectl_lend_command) && [[ $offset ]]; then
		_comp_command_offset "$offset"
		return
	fi

	case $prev in
	-p | --pid) _comp_compgen_pids ;;
	-o | --output) _comp_compgen_filedir ;;
	--root | --store) _comp_compgen_filedir -d ;;
	-[dFjs] | --duration | --frequency | --jobs | --sample | --min-coverage | --*-limit) ;;
	*)
		if [[ $was_split ]]; then
			return
		elif [[ $cur == -* ]]; then
			_comp_compgen_help -- "${words[1]}" --help
			[[ ${COMPREPLY-} != *= ]] || compopt -o nospace
		elif [[ ${words[1]} == status ]]; then
			_comp_compgen_pids
		else
			_comp_compgen_filedir
		fi
		;;
	esac
}

complete -F _sframectl sframectl
