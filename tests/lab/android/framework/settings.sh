# A double for `settings get global NAME`.
. /system/framework/common.sh
setting "$3"
