"""All that reaches outside: devices, lldb-server, libraries, apps, crash logs and host lldb."""
