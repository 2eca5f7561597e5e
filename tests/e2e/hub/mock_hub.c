#include "mock_hub.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define CONFIG "{\"architecture\": \"net\"}\n"
#define END "Connection: close\r\n\r\n"
#define NO_BODY "Content-Length: 0\r\n" END

struct mock_hub hub;

typedef struct request {
    int connection;
    char method[8], path[512], token[128];
    int start;
} request;

typedef struct site {
    const char *log;
    void (*answer)(const request *);
    int socket;
    const char *address;
    pthread_t thread;
} site;

static void answer_as_hub(const request *);
static void answer_as_store(const request *);

static site front = {.log = "hub.log", .answer = answer_as_hub};
static site store = {.log = "store.log", .answer = answer_as_store};
static site dead;
static char weights[WEIGHTS_BYTES];

static void wait_for_hang_up(int connection)
{
    char byte;

    while (read(connection, &byte, 1) > 0)
        continue;
}

static void answer_as_store(const request *asked)
{
    const int start = hub.ignores_ranges ? 0 : asked->start, left = WEIGHTS_BYTES - start;

    dprintf(asked->connection, "HTTP/1.1 %d OK\r\nContent-Length: %d\r\n", start ? 206 : 200, left);
    if (start)
        dprintf(asked->connection, "Content-Range: bytes %d-%d/%d\r\n", start, WEIGHTS_BYTES - 1,
                WEIGHTS_BYTES);
    dprintf(asked->connection, END);
    if (hub.is_slow)
        usleep(500 * 1000);
    send(asked->connection, weights + start,
         (size_t)(hub.piece && hub.piece < left ? hub.piece : left), 0);
    if (hub.stalls)
        wait_for_hang_up(asked->connection);
}

static void send_config(const request *asked)
{
    const bool is_head = strcmp(asked->method, "HEAD") == 0;

    dprintf(asked->connection, "HTTP/1.1 200 OK\r\nX-Repo-Commit: %s\r\nETag: W/\"%s\"\r\n",
            hub.commit, hub.config_checksum);
    if (!hub.hides_sizes)
        dprintf(asked->connection, "Content-Length: %zu\r\n", strlen(CONFIG));
    dprintf(asked->connection, END "%s", is_head ? "" : CONFIG);
}

static void send_not_found(int connection, const char *code)
{
    dprintf(connection, "HTTP/1.1 404 Not Found\r\n");
    if (!hub.is_mirror)
        dprintf(connection, "X-Error-Code: %s\r\nX-Repo-Commit: %s\r\n", code, hub.commit);
    dprintf(connection, NO_BODY);
}

static void answer_as_hub(const request *asked)
{
    const int connection = asked->connection;
    const char *resolved = strstr(asked->path, "/acme/net/resolve/");
    char revision[64] = "", file[64] = "";

    if (resolved)
        sscanf(resolved, "/acme/net/resolve/%63[^/]/%63s", revision, file);
    if (hub.is_silent)
        wait_for_hang_up(connection);
    else if (hub.refusal) {
        const char *refusal = hub.refusal;

        hub.refusal = --hub.refusals == 0 ? NULL : refusal;
        dprintf(connection, "HTTP/1.1 %s\r\n" NO_BODY, refusal);
    } else if (strstr(asked->path, "/api/config"))
        send_config(asked);
    else if (!resolved)
        send_not_found(connection, "RepoNotFound");
    else if (strcmp(revision, "main") != 0 && strcmp(revision, "refs%2Fpr%2F1") != 0 &&
             strcmp(revision, hub.commit) != 0)
        send_not_found(connection, "RevisionNotFound");
    else if (strcmp(file, "config.json") == 0 || strcmp(file, "a%23b/config.json") == 0)
        dprintf(connection,
                "HTTP/1.1 307 Moved\r\nLocation: /api/config\r\nContent-Length: 5\r\n" END "%s",
                strcmp(asked->method, "HEAD") == 0 ? "" : "moved");
    else if (strcmp(file, "README.md") == 0 && hub.drops_card)
        return;
    else if (strcmp(file, "README.md") == 0 && hub.card)
        dprintf(connection, "HTTP/1.1 200 OK\r\n" END "%s", hub.card);
    else if (strcmp(file, "model.safetensors") == 0)
        dprintf(connection,
                "HTTP/1.1 302 Found\r\nLocation: %s/weights\r\nX-Repo-Commit: %s\r\n"
                "X-Linked-Etag: \"%s\"\r\nX-Linked-Size: %d\r\n" NO_BODY,
                store.address, hub.commit, hub.weights_checksum, WEIGHTS_BYTES);
    else
        send_not_found(connection, "EntryNotFound");
}

static void take_request(const site *self, int connection)
{
    request asked = {.connection = connection, .token = "-"};
    FILE *in = fdopen(dup(connection), "r"), *log = fopen(self->log, "ae");
    char line[1024];

    if (fgets(line, sizeof line, in))
        sscanf(line, "%7s %511s", asked.method, asked.path);
    while (fgets(line, sizeof line, in) && *line != '\r') {
        sscanf(line, "Authorization: Bearer %127[^\r]", asked.token);
        if (strncmp(line, "Range: bytes=", strlen("Range: bytes=")) == 0)
            asked.start = (int)strtol(line + strlen("Range: bytes="), NULL, 10);
    }
    fprintf(log, "%s %s from %d token %s\n", asked.method, asked.path, asked.start, asked.token);
    fclose(log);
    self->answer(&asked);
    shutdown(connection, SHUT_RDWR);
    fclose(in);
}

/* One request at a time. A client that hangs up must not end the test with SIGPIPE. */
static void *serve(void *context)
{
    const site *self = context;
    sigset_t signals;

    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    for (int connection; (connection = accept4(self->socket, NULL, NULL, SOCK_CLOEXEC)) >= 0;
         close(connection))
        take_request(self, connection);
    return NULL;
}

static void open_site(site *self)
{
    struct sockaddr_in place = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof place;

    self->socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    cr_assert(bind(self->socket, (struct sockaddr *)&place, size) == 0 &&
              getsockname(self->socket, (struct sockaddr *)&place, &size) == 0);
    self->address = text("http://127.0.0.1:%d", ntohs(place.sin_port));
    if (!self->answer)
        return;
    write_file(self->log, "");
    cr_assert(listen(self->socket, 64) == 0 &&
              pthread_create(&self->thread, NULL, serve, self) == 0);
}

void publish_weights(int seed)
{
    for (int i = 0; i < WEIGHTS_BYTES; i++)
        weights[i] = (char)(seed + i % 251 + i / 1000);
    write_bytes("repo/model.safetensors", weights, sizeof weights);
    hub.weights_checksum = text("%.64s", succeeds("sha256sum repo/model.safetensors").out);
}

/* Nothing that the user has set may lead a test to another server, cache or token. */
static void clear_environment(void)
{
    char *names = text(
        "%s",
        succeeds(
            "env | cut -d= -f1 | grep -iE '^(HF_|HUGGING|TRANSFORMERS_|XDG_CACHE)|_proxy$' || true")
            .out);

    for (const char *name; (name = strsep(&names, "\n"));)
        unsetenv(name);
}

void start_hub(void)
{
    char folder[4096];

    enter_sandbox();
    clear_environment();
    succeeds("mkdir repo");
    write_file("repo/config.json", CONFIG);
    publish_weights(1);
    hub.config_checksum = text(
        "%.40s",
        succeeds("printf 'blob %zu\\0' | cat - repo/config.json | sha1sum", strlen(CONFIG)).out);
    hub.commit = FIRST_COMMIT;
    open_site(&front);
    open_site(&store);
    open_site(&dead);
    hub.address = front.address;
    hub.dead_address = dead.address;
    cr_assert(getcwd(folder, sizeof folder));
    setenv("HOME", folder, 1);
    setenv("HF_HOME", "home", 1);
    setenv("HF_ENDPOINT", hub.address, 1);
}

void stop_hub(void)
{
    shutdown(front.socket, SHUT_RDWR);
    shutdown(store.socket, SHUT_RDWR);
    pthread_join(front.thread, NULL);
    pthread_join(store.thread, NULL);
    leave_sandbox();
}
