# Notes the call. A file named TOOL.fails makes that tool fail as Apple's can: with a complaint, and exit code 0.
echo "${0##*/} $*" >>"${0%/*}/calls"
[ ! -e "$0.fails" ] || { echo "${0##*/}: failure calling sysctl: Cannot allocate memory" >&2; exit 0; }
