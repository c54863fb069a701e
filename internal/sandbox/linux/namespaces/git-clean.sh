#!/bin/sh
# Gives git the content of the file $1, which it is about to add. A hidden file is empty and cannot be written,
# and one of the same name in another repository is not both.
if [ -s "$1" ] || [ -w "$1" ]; then
	exec cat
fi
git cat-file blob ":0:$1" 2>/dev/null && exit
printf '%s is hidden, so git would add it as empty; name it in .gitignore\n' "$1" >&2
exit 1
