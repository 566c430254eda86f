// Linked hundreds of times, as the libraries that an app loads and no probe cares about.
int filler(int n) { return n + 1; }
