# Runs the machine's MySQL client of the same name on the stack's database. Each file beside this one reads it.
# Variables alone can't do that: there is none for the user or the database, and ~/.my.cnf wins over the others.

name=${0##*/}
case $name in
  mysql) twin=mariadb ;;
  mariadb) twin=mysql ;;
  mysql*) twin=mariadb-${name#mysql} ;;
  *) twin=mysql${name#mariadb-} ;;
esac

find_client() {
  rest=$PATH:
  while [ -n "$rest" ]; do
    folder=${rest%%:*} rest=${rest#*:}
    client=${folder:-.}/$1
    [ -f "$client" ] && [ -x "$client" ] && [ ! -e "$folder/harness-client.sh" ] && return
  done
  return 1
}

if ! find_client "$name" && ! find_client "$twin"; then
  echo "$name is not on PATH. On Debian or Ubuntu, it is in the package mariadb-client." >&2
  exit 127
fi

# A shell keeps this folder on its PATH after it has taken the variables of a stack without MySQL.
[ -n "$HARNESS_CLIENTS" ] || exec "$client" "$@"

case $1 in
  # The caller has chosen its own option files, which a client accepts only as its first argument.
  --defaults-* | --login-path* | --print-defaults) exec "$client" "$@" ;;
  --no-defaults) shift ;;
esac

case $name in mysql | mariadb) set -- --database="$MYSQL_DATABASE" "$@" ;; esac
if [ -n "$MYSQL_UNIX_PORT" ]; then
  set -- --protocol=socket --host=localhost --socket="$MYSQL_UNIX_PORT" "$@"
else
  set -- --protocol=tcp --host="$MYSQL_HOST" --port="$MYSQL_TCP_PORT" "$@"
fi
# MySQL reads ~/.mylogin.cnf even with --no-defaults.
export MYSQL_TEST_LOGIN_FILE=/dev/null/none
exec "$client" --no-defaults --user="$MYSQL_USER" "$@"
