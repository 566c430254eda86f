# A double for `input tap X Y`, on the rows that uiautomator.sh describes.
. /system/framework/common.sh
load_package "$(<$state/front)" && find_process $package || exit 0
action=${view_action[$3 / 100]}
[ -z "$action" ] || perform "$action"
