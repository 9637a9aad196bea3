// One of each kind of value that a script can meet.
#include "report.h"

enum color { red, green };
struct node { int value; node* next; };
template <typename T, int Room> struct stack { T items[Room]; int used; };
struct label { const char* start; int length; };
struct table { int keys[2]; const char* names[2]; };
struct range { int low, high; };
struct handle { node* target; };
struct strange { int unknown; };
struct endless { int inner; };
struct lazy { int size; lazy() : size(getpid()) {} };

// Its members have the names that a wrapper is most likely to want for itself.
struct state {
    int type = 1, address = 2, note = 3;
    unsigned long big = ~0ul;
    double ratio = 0.5;
    bool on = true;
    color shade = green;
    char name[8] = "abc";
    const char* title = "hello";
    node* nothing = nullptr;
    unsigned bits : 3;
    int numbers[4] = {10, 20, 30, 40};
};

node last{2, nullptr}, first{1, &last};
stack<short, 4> pile{{5, 6, 7, 99}, 3};
label tag{"tagged", 3};
table names{{1, 2}, {"one", "two"}};
range span{3, 8};
handle head{&first};
strange odd{4};
endless loop{5};
int wide[300];
color greens[2] = {green, green};
node* wild = (node*)16;

thread_local state mine{.bits = 5};
__thread long hits;

int cached() {
    thread_local lazy cache;
    return cache.size;
}

static void work(long n) {
    hits = 100 + n;
    REPORT(hits);
}

int main() {
    work(0);
    report_spawn("worker-1", work, 1);
    report_spawn("worker-2", work, 2);
    report_done();
    return mine.on + cached();
}
