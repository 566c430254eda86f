// The parts of app_process.

// Appends one line to the log.
void log_line(char level, const char *tag, const char *format, ...);

// Lets dlopen find the stored libraries of the APKs in a folder, and map them in place.
void use_apks(const char *folder);

// Offers the process to adbd for Java debugging.
void start_jdwp(void);

// Returns when a Java debugger has connected and sent a command.
void wait_for_debugger(void);
