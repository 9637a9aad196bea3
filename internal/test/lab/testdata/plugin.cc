#include <string>

#include "report.h"

thread_local std::string greeting = "hello";

extern "C" void greet() { report_text("greeting", &greeting, greeting.c_str()); }
