// Before C++11, libstdc++'s nodes hold their elements in other members.
#include <list>
#include <map>
#include <set>

#include "report.h"

std::list<int> list;
std::set<int> set;
std::map<int, int> map;

int main() {
    list.push_back(1), list.push_back(2), set.insert(4), set.insert(3), map[5] = 6;
    report_text("list", &list, "[1,2]");
    report_text("set", &set, "[3,4]");
    report_text("map", &map, "{\"5\":6}");
    report_done();
}
