// The native half of Faults.java.
void Java_Faults_crash(void* env, void* type) { *(volatile int*)0x48 = 1; }
