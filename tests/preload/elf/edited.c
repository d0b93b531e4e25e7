/* A library whose symbols share a segment with its code, as libc's do on AArch64, and a page with some of it. */
int near_symbols(void) { return 1; }

__attribute__((section(".text.zz"))) int far_from_symbols(void) {
  __asm__ volatile(".rept 140000\nnop\n.endr");
  return 2;
}
