#define UNIT 300
#include "twins.h"
