# A double for su: AOSP's, which takes a uid and no -c, or Magisk's, which takes -c.
case $(</data/system/su):$1 in
    aosp:0) shift; exec "$@";;
    aosp:*) echo "su: invalid uid/gid '$1'" >&2; exit 1;;
    magisk:-c) exec sh -c "$2";;
    denied:*) echo "Permission denied" >&2; exit 13;;
    *) exit 1;;
esac
