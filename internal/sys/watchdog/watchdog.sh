# The first line of stdin is a process group. It is killed when stdin ends: the host has closed it, or has died.
grace=$1 dir=$2
trap '' HUP INT TERM
if read -r group; then
	read -r _
	if [ "$grace" != 0 ]; then
		kill -s TERM -- "-$group"
		while [ "$grace" != 0 ] && kill -s 0 -- "-$group"; do
			sleep 1
			grace=$((grace - 1))
		done
	fi
	kill -s KILL -- "-$group"
fi
[ -n "$dir" ] || exit 0
# A process that is still dying may add a file.
for _ in 1 2 3 4 5; do
	rm -rf -- "$dir" && exit
	sleep 1
done
exit 1
