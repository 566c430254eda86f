# A double for pm, in the words of PackageManagerShellCommand.java.
. /system/framework/common.sh

failure() { echo "Failure [$1]"; exit 1; }

# commit FOLDER: installs the APKs in it. The app's data stays.
commit() {
    typeset base= manifest= old_key=
    for apk in $1/*.apk; do
        text=$(/busybox/unzip -p $apk manifest.sh 2>/dev/null)
        [ -n "$text" ] && base=$apk manifest=$text
    done
    [ -n "$base" ] || failure "INSTALL_FAILED_INVALID_APK: Full install must include a base package"
    eval "$manifest"
    old_key=$(load_package $package && echo $key)
    [ "${old_key:-$key}" = $key ] || failure "INSTALL_FAILED_UPDATE_INCOMPATIBLE: Existing package \
$package signatures do not match newer version; ignoring!"
    force_stop $package
    mv $base $1/base.apk
    rm -rf /data/app/$package-1
    chmod -R a+rX $1
    mv $1 /data/app/$package-1
    print -r -- "$manifest" >$state/packages/$package
    for file in $state/packages/*; do (. $file; echo $package $uid $debuggable); done >$state/packages.list
    data=/data/user/0/$package
    [ -d $data ] || { mkdir -m 700 $data; chown $uid:$uid $data; }
    echo "u0_a$((uid - 10000)):x:$uid:$uid::/:/system/bin/sh" >>/etc/passwd  # bionic makes these up
    echo "u0_a$((uid - 10000)):x:$uid:" >>/etc/group
    echo Success
}

list_packages() {
    typeset wanted_uid= show_uid= filter=
    while [ $# -gt 0 ]; do
        case $1 in
            -U) show_uid=1;;
            --uid) show_uid=1 wanted_uid=$2; shift;;
            --user) shift;;
            *) filter=$1;;
        esac
        shift
    done
    while read -r package uid _; do
        [[ $package = *"$filter"* && ${wanted_uid:-$uid} = "$uid" ]] &&
            echo "package:$package${show_uid:+ uid:$uid}"
    done <$state/packages.list
    return 0
}

# With two launcher activities, only a query names them.
launcher() {
    load_package "$last" && [ $exported = 1 ] || { echo "No $2 found"; return; }
    details="priority=0 preferredOrder=0 match=0x108000 specificIndex=-1 isDefault=false"
    if [ $1 = resolve-activity ]; then
        [ -n "$other_launcher" ] && package=android activity=com.android.internal.app.ResolverActivity
        printf '%s\n%s\n' "$details" $package/$activity
    else
        set -- $other_launcher $activity
        echo "$# activities found:"
        typeset -i number=0
        for name; do printf '  Activity #%d:\n    %s\n    %s\n' $((number++)) "$details" $package/$name; done
    fi
}

verb=$1; shift
for last; do :; done
case $verb in
    list) shift; list_packages "$@";;
    path) load_package "$last" && for apk in /data/app/$last-1/*.apk; do echo package:$apk; done;;
    resolve-activity) launcher $verb activity;;
    query-activities) launcher $verb activities;;
    install) mkdir /data/app/vmdl$$.tmp && cp "$last" /data/app/vmdl$$.tmp/0.apk && commit /data/app/vmdl$$.tmp;;
    install-create) mkdir /data/app/vmdl$$.tmp && echo "Success: created install session [$$]";;
    install-write) cp "$5" /data/app/vmdl$3.tmp/split_$4 && echo "Success: streamed $2 bytes";;
    install-commit) commit /data/app/vmdl$1.tmp;;
    install-abandon) rm -r /data/app/vmdl$1.tmp && echo Success;;
    *) echo "Unknown command: $verb" >&2; exit 255;;
esac
