# Ends Chromium and removes its directory, $1, when stdin ends: the host has closed it, or has died.
# The first line of stdin is Chromium's process group.
trap '' HUP INT TERM
if read -r group; then
	read -r _
	kill -s KILL -- "-$group"
fi
# A process that is still dying may add a file.
for _ in 1 2 3 4 5; do
	rm -rf -- "$1" && exit
	sleep 1
done
exit 1
