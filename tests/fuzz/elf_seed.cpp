// Its object file is a small ELF file with a symbol and lines.
int twice(int value) { return 2 * value; }
