#define UNIT 100
#include "twins.h"
