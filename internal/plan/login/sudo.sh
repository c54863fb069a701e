#!/bin/sh
# hutch's sudo. The sandbox's one uid seems to be root already, so this changes only the account's variables.

fail() {
	echo "sudo: $*" >&2
	exit 1
}

account=root dir='' shell='' keep='' background='' idle=''

# flag takes a short flag, with its value if it has one.
flag() {
	case $1 in
	u) account=$2 ;;
	g) case $2 in root | user | '#0') ;; *) fail "cannot join the group $2: a sandbox has only one gid" ;; esac ;;
	D) dir=$2 ;;
	i) shell=login ;;
	s) shell=plain ;;
	E) keep=yes ;;
	b) background=yes ;;
	k | K | v) idle=yes ;;
	A | B | H | n | N | P | S | p) ;; # about passwords, or what holds anyway
	l) echo "(root) NOPASSWD: ALL" && exit ;;
	V) echo "hutch's sudo" && exit ;;
	h) echo "usage: sudo [-bEHiknSsv] [-D DIR] [-u root|user] [VAR=value]... [COMMAND]..." && exit ;;
	*) fail "hutch's sudo has no flag -$1; see sudo -h" ;;
	esac
}

while [ $# -gt 0 ]; do
	case $1 in
	--) shift && break ;;
	--user=*) flags=u${1#*=} ;;
	--group=*) flags=g${1#*=} ;;
	--chdir=*) flags=D${1#*=} ;;
	--user) flags=u ;;
	--group) flags=g ;;
	--chdir) flags=D ;;
	--prompt) flags=p ;;
	--login) flags=i ;;
	--shell) flags=s ;;
	--preserve-env) flags=E ;;
	--background) flags=b ;;
	--validate | --reset-timestamp | --remove-timestamp) flags=v ;;
	--preserve-env=* | --prompt=* | --set-home | --non-interactive | --stdin | --askpass | --preserve-groups) flags='' ;;
	--list) flags=l ;;
	--version) flags=V ;;
	--help) flags=h ;;
	--*) fail "hutch's sudo has no flag $1; see sudo -h" ;;
	-?*) flags=${1#-} ;;
	*) break ;;
	esac
	shift
	while [ -n "$flags" ]; do
		rest=${flags#?}
		letter=${flags%"$rest"}
		flags=$rest
		case $letter in
		u | g | D | p)
			if [ -z "$rest" ]; then
				[ $# -gt 0 ] || fail "-$letter needs a value"
				rest=$1
				shift
			fi
			flags=''
			;;
		esac
		flag "$letter" "$rest"
	done
done

case $account in
root | '#0') account=root home=/root ;;
user) home=/home/user ;;
*) fail "cannot become $account: a sandbox has only one uid, with the accounts root and user" ;;
esac
export SUDO_USER="${USER:-user}" SUDO_UID=0 SUDO_GID=0
export USER="$account" LOGNAME="$account"
[ -n "$keep" ] || export HOME="$home"

while [ $# -gt 0 ]; do
	case ${1%%=*} in
	"$1" | '' | [0-9]* | *[!A-Za-z0-9_]*) break ;;
	PATH) export HUTCH_PATH="${1#*=}" ;;
	esac
	export "${1?}"
	shift
done

[ "$shell" != login ] || dir=${dir:-$home}
[ -z "$dir" ] || cd "$dir" || exit 1
if [ -n "$shell" ]; then
	# shellcheck disable=SC2016 # that shell expands it
	[ $# -eq 0 ] || set -- -c '"$@"' sudo "$@"
	[ "$shell" != login ] || set -- -l "$@"
	set -- "${SHELL:-/bin/sh}" "$@"
fi
if [ $# -eq 0 ]; then
	[ -n "$idle" ] || fail "no command was given; see sudo -h"
elif [ -n "$background" ]; then
	"$@" &
else
	exec "$@"
fi
