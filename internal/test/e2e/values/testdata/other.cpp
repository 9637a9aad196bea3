#include "remote.h"

app::Remote::Remote() {}
app::Remote *app::make_remote() { return new Remote; }
