# shellcheck shell=sh
# From hutch. A system's profile may have reset PATH: put the machine's back, and keep what was added.
case :$PATH: in
*:"${HUTCH_PATH:-$PATH}":*) ;;
*)
	hutch_rest=$PATH:
	PATH=$HUTCH_PATH
	while [ -n "$hutch_rest" ]; do
		case :$PATH: in
		*:"${hutch_rest%%:*}":*) ;;
		*) PATH=$PATH:${hutch_rest%%:*} ;;
		esac
		hutch_rest=${hutch_rest#*:}
	done
	unset hutch_rest
	;;
esac

if [ -n "${BASH_VERSION-}" ]; then
	[ -z "${PS1-}" ] || PS1='\w \$ '
	# Installers add to ~/.bashrc, and count on a profile to read it. Bash reads the user's own next, if there is one.
	if [ -f ~/.bashrc ] && [ ! -f ~/.bash_profile ]; then
		# shellcheck disable=SC1090 # it is the user's
		. ~/.bashrc
	fi
fi
