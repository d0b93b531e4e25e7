/* Calls back into the program while the loader's lock is held. */
void on_load(void);

__attribute__((constructor)) static void start(void) { on_load(); }
