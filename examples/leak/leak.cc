// A server with a leak, to try tlv's heap commands on.
//
//     server WORKERS      starts it
//     server load PID     has each worker serve 100,000 requests, and waits for that
//
// The requests are made up. One tenant's always fail, and its worker keeps them for a retry that never comes.

#include <semaphore.h>
#include <signal.h>
#include <sys/prctl.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <thread>
#include <vector>

struct request {
    virtual ~request() = default;
    virtual bool run() const { return true; }
    int tenant = 0;
};

struct download : request {
    char path[64] = "/index.html";
};

struct upload : request {
    bool run() const override { return tenant != 42; }
    char body[1000] = "holiday.jpg";
};

struct connection {
    virtual ~connection() = default;
    char buffer[16000];
};

thread_local std::vector<std::unique_ptr<connection>> connections;
thread_local std::vector<std::unique_ptr<request>> retries;

static sem_t served;

static void serve(int worker, int workers, int count) {
    for (int i = 0; i < count; i++) {
        std::unique_ptr<request> next(i % 3 ? new download : static_cast<request *>(new upload));
        next->tenant = i % 25 * workers + worker;
        if (!next->run()) retries.push_back(std::move(next));
    }
}

static void work(int worker, int workers, sem_t *load) {
    char name[24];
    snprintf(name, sizeof name, "worker-%d", worker);
    prctl(PR_SET_NAME, name);
    retries.reserve(4096);
    for (int i = 0; i < 200; i++) connections.push_back(std::make_unique<connection>());
    for (int count = 1000;; count = 100000) {
        serve(worker, workers, count);
        sem_post(&served);
        while (sem_wait(load) != 0) {}
    }
}

// await returns the process that sent SIGUSR1.
static pid_t await(const sigset_t &signals) {
    siginfo_t info;
    while (sigwaitinfo(&signals, &info) < 0) {}
    return info.si_pid;
}

int main(int argc, char **argv) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    if (argc == 3 && strcmp(argv[1], "load") == 0 && atoi(argv[2]) > 0) {
        if (kill(atoi(argv[2]), SIGUSR1) != 0) return perror("kill"), 1;
        await(signals);
        return 0;
    }
    int workers = argc == 2 ? atoi(argv[1]) : 0;
    if (workers < 1 || workers > 64) return fputs("usage: server WORKERS | server load PID\n", stderr), 2;

    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);  // under Yama, only an ancestor could attach
    sem_init(&served, 0, 0);
    std::vector<sem_t> loads(workers);
    for (int i = 0; i < workers; i++) {
        sem_init(&loads[i], 0, 0);
        std::thread(work, i, workers, &loads[i]).detach();
        while (sem_wait(&served) != 0) {}
    }
    puts("ready");
    fflush(stdout);
    for (;;) {
        pid_t client = await(signals);
        for (sem_t &load : loads) {
            sem_post(&load);
            while (sem_wait(&served) != 0) {}
        }
        if (client > 0) kill(client, SIGUSR1);
    }
}
