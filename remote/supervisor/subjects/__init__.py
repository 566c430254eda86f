"""The three kinds of thing to debug: a program to start, an app, and a running process."""
