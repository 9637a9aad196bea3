struct shard { int id; long hits; const char *name; struct shard *next; double load[4]; };

static __thread struct shard mine = {.id = SHARD};

int main(void) { return mine.id++; }
