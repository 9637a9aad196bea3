// Abseil's containers, at the sizes where their layouts change.
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_map.h>
#include <absl/container/node_hash_set.h>

#include <string>

#include "expect.h"

struct alignas(16) Aligned { int x; };

constexpr int sizes[] = {0, 1, 2, 9, 60};
absl::flat_hash_map<int, int> flat[5];
absl::node_hash_map<int, int> node[5];
absl::flat_hash_set<int> flat_set[5];
absl::node_hash_set<int> node_set[5];
absl::flat_hash_map<std::string, std::string> names;
absl::flat_hash_set<long double> wide;
absl::flat_hash_map<int, Aligned> aligned;
absl::flat_hash_set<long> large, erased;
absl::InlinedVector<short, 3> none, few{1, 2}, many{1, 2, 3, 4, 5, 6, 7, 8, 9, 10};

static std::string json(int n) { return std::to_string(n); }
static std::string json(const std::pair<const int, int> &entry) { return "`" + json(entry.first) + "`:" + json(entry.second); }

template <class Table> static void expect_all(const char *name, int i, Table &table, const char *brackets) {
    std::string items;
    for (auto &item : table) items += (items.empty() ? "" : ",") + json(item);
    expect((name + ("[" + json(i) + "]")).c_str(), "%c%s%c", brackets[0], items.c_str(), brackets[1]);
}

int main() {
    for (int i = 0; i < 5; i++) {
        for (int k = 1; k <= sizes[i]; k++) flat[i][k] = node[i][k] = k * k, flat_set[i].insert(k), node_set[i].insert(k);
        flat[i].erase(5), node[i].erase(5), flat_set[i].erase(5), node_set[i].erase(5);
        expect_all("flat", i, flat[i], "{}"), expect_all("node", i, node[i], "{}");
        expect_all("flat_set", i, flat_set[i], "[]"), expect_all("node_set", i, node_set[i], "[]");
    }
    names["ann"] = "lee", wide.insert(1.5), aligned[3] = {4};
    for (long k = 0; k < 9000; k++) large.insert(k);
    erased.insert(1), erased.erase(1);
    long last = 0;
    for (long k : large) last = k;
    expect("names", "{`ann`:`lee`}");
    expect("wide", "[1.5]");
    expect("aligned[3].x", "4");
    expect("erased", "[]");
    expect("large.back()", "%ld", last);
    SAME(large.size());
    SAME(node[4][7]);
    expect_error("flat[4][5]", "no such key");
    expect("none", "[]");
    expect("few", "[1,2]");
    expect("many", "[1,2,3,4,5,6,7,8,9,10]");
    report_done();
}
