// A library that is loaded late.
long plugged(long n) { return n * 2; }
