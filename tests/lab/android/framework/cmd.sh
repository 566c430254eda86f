# A double for cmd.
service=$1; shift
case $service in
    package) . /system/framework/pm.sh;;
    activity) . /system/framework/am.sh;;
    *) echo "cmd: Can't find service: $service" >&2; exit 20;;
esac
