"""Symbol files on the host: finding them by build id, and naming frames with them."""
