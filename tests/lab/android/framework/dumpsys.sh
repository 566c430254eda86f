# A double for `dumpsys activity exit-info`. Tests write the records.
echo "ACTIVITY MANAGER PROCESS EXIT INFO (dumpsys activity exit-info)"
cat /data/system/exit-info 2>/dev/null
