// Maps that are searched without a scan. Each claims a size of 1, so that a scan ends in an error at its second
// entry: only a search can answer.
#include <map>
#include <string>
#include <unordered_map>

#include "expect.h"

struct Cell { int id; } cells[50];
struct Reversed { int id; } reversed[20];
struct ByLastDigit { bool operator()(int a, int b) const { return a % 10 < b % 10; } };
struct Scrambled { size_t operator()(int n) const { return n * 7919u >> 3; } };
template <> struct std::less<Reversed *> { bool operator()(Reversed *a, Reversed *b) const { return a > b; } };
template <> struct std::hash<Reversed *> { size_t operator()(Reversed *p) const { return p - reversed; } };

std::map<int, int> tree;
std::map<unsigned long, int, std::greater<>> falling;
std::map<std::string, int> tree_of_text;
std::map<Cell *, int> tree_of_cells;
std::multimap<int, int> repeats;
std::unordered_map<int, int> table;
std::unordered_map<std::string, int> table_of_text;
std::unordered_map<Cell *, int> table_of_cells;

std::map<int, int, ByLastDigit> own_order;
std::unordered_map<int, int, Scrambled> own_hash;
std::map<Reversed *, int> specialized_order;
std::unordered_map<Reversed *, int> specialized_hash;

// The size is the one word that makes size() change.
template <class Map> static void claim_one(Map &map) {
    for (size_t *word = (size_t *)&map; map.size() != 1; word++) {
        size_t kept = *word;
        *word = 1;
        if (map.size() != 1) *word = kept;
    }
}

static void expect_at(const char *map, const std::string &key, int value) {
    std::string expression = map + ("[" + key + "]");
    value < 0 ? expect_error(expression.c_str(), "no such key") : expect(expression.c_str(), "%d", value);
}

int main() {
    for (int k = -20; k < 20; k++) {
        int value = k % 2 ? -1 : k + 20;
        if (value >= 0) tree[k] = falling[k] = table[k] = value;
        for (const char *map : {"tree", "falling", "table"}) expect_at(map, std::to_string(k), value);
    }
    // Every length that has a hash function of its own, and a byte over 127, which is ordered as unsigned.
    unsigned seed = 1;
    for (int length : {0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 50, 64, 65, 127, 128, 129, 200}) {
        std::string key = length % 2 || length == 0 ? "" : "é";
        while (int(key.size()) < length) key += 'a' + (seed = seed * 1103515245 + 12345) / 65536 % 26;
        tree_of_text[key] = table_of_text[key] = length;
        for (const char *map : {"tree_of_text", "table_of_text"}) expect_at(map, '"' + key + '"', length), expect_at(map, '"' + key + "?\"", -1);
    }
    for (int i = 0; i < 20; i++) {
        tree_of_cells[&cells[i]] = table_of_cells[&cells[i]] = specialized_order[&reversed[i]] = specialized_hash[&reversed[i]] = own_hash[i] = i;
        repeats.emplace(i / 5, i);
        for (const char *map : {"tree_of_cells", "table_of_cells"}) expect_at(map, "&cells[" + std::to_string(i) + "]", i);
        for (const char *map : {"specialized_order", "specialized_hash"}) expect_at(map, "&reversed[" + std::to_string(i) + "]", i);
        expect_at("own_hash", std::to_string(i), i);
        expect_at("repeats", std::to_string(i / 5), i / 5 * 5);
    }
    for (int k : {91, 82, 73, 64, 55, 46}) own_order[k] = k, expect_at("own_order", std::to_string(k), k);
    expect_at("own_order", "1", -1);
    expect_at("own_hash", "99", -1);
    expect_at("specialized_order", "nullptr", -1);
    expect_at("tree", "4294967276u", 0);
    expect_at("own_hash", "4294967298", -1);
    expect_at("own_hash", "2.0", 2);
    claim_one(tree), claim_one(falling), claim_one(tree_of_text), claim_one(tree_of_cells), claim_one(repeats);
    claim_one(table), claim_one(table_of_text), claim_one(table_of_cells);
    expect_error("tree", "more elements than its size");
    expect_error("table", "more elements than its size");
    report_done();
}
