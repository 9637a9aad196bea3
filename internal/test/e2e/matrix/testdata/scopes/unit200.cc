#define UNIT 200
#include "twins.h"
