# A double for `uiautomator dump FILE`, after DumpCommand.java. View N is the Nth row of 100 pixels.
. /system/framework/common.sh

node() {
    echo -n "<node index=\"$1\" text=\"$2\" resource-id=\"$3\" class=\"android.widget.Button\""
    echo -n " content-desc=\"\" clickable=\"true\" enabled=\"true\""
    echo -n " bounds=\"[0,$(($1 * 100))][1080,$(($1 * 100 + 100))]\" />"
}

if ! { load_package "$(<$state/front)" && find_process $package; } 2>/dev/null; then
    echo "ERROR: null root node returned by UiTestAutomationBridge." >&2
    exit 0
fi
{
    echo -n "<?xml version='1.0' encoding='UTF-8' standalone='yes' ?><hierarchy rotation=\"0\">"
    if [ -f $state/run/$package.shown ]; then
        for row in ${!view_text[@]}; do node $row "${view_text[row]}" "$package:id/${view_id[row]}"; done
    else
        node 0 "Waiting For Debugger" android:id/alertTitle
    fi
    echo -n "</hierarchy>"
} >"$2"
echo "UI hierchary dumped to: $2"
