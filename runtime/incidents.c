/* A run has up to two owners: the thread that queued it, and whoever waits for its stream. Each is told once, whatever
 * other threads have heard. Until one has been, a check of the whole slot tells every other thread too, since any of
 * them may be waiting for the run in a way that Slotwise cannot see. */
#include "runtime/incidents.h"

#include <stdio.h>

#include "base/checked.h"
#include "base/error.h"
#include "streams/origin.h"
#include "streams/process.h"

/* The accounts are reserved with the slot, since a device's thread must not call the caller's allocator. */
enum { MOST_ACCOUNTS = 256, MESSAGE_BYTES = 1024 };

/* Who may have been told of an account's runs. */
enum { ITS_THREAD, ITS_WAITER, THREAD_CHECK, STREAM_CHECK, ANYONE, HEARERS };

/* The runs of one kind and one origin. */
typedef struct sw_account {
    struct sw_account *next;
    sw_incident_kind kind;
    sw_origin origin; /* these two are the latest's */
    uint64_t serial;
    uint64_t count;
    uint64_t told[HEARERS];  /* how many of `count` */
    uint64_t waiter_told_at; /* a generation */
    sw_status status;
    char message[MESSAGE_BYTES]; /* of the latest */
} account;

/* One thread's checks in one scope. It is kept only once it has heard of a run that was not its own. */
typedef struct sw_listener {
    uint64_t thread;
    sw_scope scope;
    const void *stream;
    uint64_t serials[SW_INCIDENT_KINDS];   /* it has heard of the reports up to this one */
    uint64_t unclaimed[SW_INCIDENT_KINDS]; /* and of this many unclaimed runs */
} listener;

bool sw_incidents_init(sw_incidents *incidents, const sw_allocator *allocator) {
    *incidents = (sw_incidents){.lock = PTHREAD_MUTEX_INITIALIZER, .pool = sw_pool_make(allocator)};
    /* A vector's room is not zeroed, so its pages stay untouched until a run fails. */
    return SW_RESERVE(&incidents->pool, &incidents->room, MOST_ACCOUNTS);
}

void sw_incidents_free(sw_incidents *incidents) {
    pthread_mutex_destroy(&incidents->lock);
    sw_pool_release(&incidents->pool);
}

static account *unlink_account(account **link) {
    account *taken = *link;
    *link = taken->next;
    return taken;
}

/* Unlinks the origin's account, or gives an empty one. NULL if every account has news for its thread. One that has none
 * is kept for as long as there is room, so that a narrower check can still say whose the run was. */
static account *take_account(sw_incidents *incidents, sw_incident_kind kind, sw_origin origin) {
    account **oldest_settled = NULL;
    for (account **link = &incidents->accounts; *link != NULL; link = &(*link)->next) {
        const account *each = *link;
        if (each->kind == kind && each->origin.thread == origin.thread && each->origin.stream == origin.stream) {
            return unlink_account(link);
        }
        oldest_settled = each->told[ITS_THREAD] == each->count ? link : oldest_settled;
    }
    bool has_room = incidents->room.count < MOST_ACCOUNTS;
    if (!has_room && oldest_settled == NULL) {
        return NULL;
    }
    account *empty = has_room ? &incidents->room.items[incidents->room.count++] : unlink_account(oldest_settled);
    *empty = (account){.kind = kind};
    return empty;
}

void sw_incidents_report(sw_incidents *incidents, sw_incident_kind kind, sw_origin origin, const sw_error *what) {
    pthread_mutex_lock(&incidents->lock);
    account *own = take_account(incidents, kind, origin);
    if (own == NULL) {
        incidents->unclaimed[kind].count++;
        incidents->unclaimed[kind].latest = *what;
    } else {
        own->next = incidents->accounts;
        own->origin = origin;
        own->serial = ++incidents->serial;
        own->count++;
        own->status = what->status;
        (void)snprintf(own->message, sizeof own->message, "%.*s", MESSAGE_BYTES - 1, what->message);
        incidents->accounts = own;
        incidents->reported[kind]++;
    }
    pthread_mutex_unlock(&incidents->lock);
}

void sw_incidents_count(sw_incidents *incidents, sw_incident_kind kind, uint64_t total, const sw_error *latest) {
    pthread_mutex_lock(&incidents->lock);
    sw_unclaimed *unclaimed = &incidents->unclaimed[kind];
    if (total > incidents->reported[kind] + unclaimed->count) {
        unclaimed->count = total - incidents->reported[kind];
        unclaimed->latest = *latest;
    }
    pthread_mutex_unlock(&incidents->lock);
}

/* What one check has found, from the least to the most surely its own. */
enum { OTHERS, UNCLAIMED, WAITED_FOR, OWN, RELATIONS };

typedef struct hearing {
    const sw_thread_marks *thread;
    listener listener;
    struct {
        uint64_t count;
        sw_status status; /* these two are the latest one's */
        const char *message;
    } found[RELATIONS];
} hearing;

static void hear(hearing *self, int relation, uint64_t count, sw_status status, const char *message) {
    if (self->found[relation].count == 0) {
        self->found[relation].status = status;
        self->found[relation].message = message;
    }
    self->found[relation].count += count;
}

/* Answers how many of the account's runs are news to that hearer. */
static uint64_t catch_up(account *each, int hearer) {
    uint64_t news = each->count - each->told[hearer];
    each->told[hearer] = each->count;
    return news;
}

static void hear_account(hearing *self, account *each) {
    sw_scope scope = self->listener.scope;
    bool queued = each->origin.thread == self->thread->id;
    bool waits = each->origin.stream == (scope == SW_SCOPE_STREAM ? self->listener.stream : self->thread->synchronised);
    if ((scope == SW_SCOPE_THREAD && !queued) || (scope == SW_SCOPE_STREAM && !waits)) {
        return;
    }
    uint64_t unowned = each->count - SW_MAX(each->told[ITS_THREAD], each->told[ITS_WAITER]);
    uint64_t to_thread = queued ? catch_up(each, ITS_THREAD) : 0;
    uint64_t to_waiter = waits ? catch_up(each, ITS_WAITER) : 0;
    if (to_waiter > 0) {
        each->waiter_told_at = sw_next_generation();
    } else if (waits && self->thread->id < each->waiter_told_at) {
        /* Threads that share a stream may each be waiting for the run. One that came later is not. */
        to_waiter = each->count - each->told[ITS_THREAD];
    }
    uint64_t news = to_thread;
    if (!queued && each->serial > self->listener.serials[each->kind]) {
        news = waits ? to_waiter : unowned;
    }
    if (scope != SW_SCOPE_SLOT) {
        uint64_t to_scope = catch_up(each, scope == SW_SCOPE_THREAD ? THREAD_CHECK : STREAM_CHECK);
        news = SW_MAX(news, to_scope);
    }
    if (news > 0) {
        int relation = waits ? WAITED_FOR : OTHERS;
        hear(self, queued ? OWN : relation, news, each->status, each->message);
        each->told[ANYONE] = each->count;
    }
}

static void tell_someone(sw_unclaimed *unclaimed) {
    if (unclaimed->told < unclaimed->count) {
        unclaimed->told = unclaimed->count;
        unclaimed->told_at = sw_next_generation();
    }
}

static void hear_unclaimed(hearing *self, sw_unclaimed *unclaimed, sw_incident_kind kind) {
    /* What was known before a thread queued anything is not its own. */
    uint64_t earlier = self->thread->first_queued > unclaimed->told_at ? unclaimed->told : 0;
    uint64_t heard = SW_MAX(earlier, self->listener.unclaimed[kind]);
    if (heard < unclaimed->count) {
        hear(self, UNCLAIMED, unclaimed->count - heard, unclaimed->latest.status, unclaimed->latest.message);
        tell_someone(unclaimed);
    }
}

static listener *find_listener(const sw_incidents *incidents, const listener *wanted) {
    for (size_t i = incidents->listeners.count; i-- > 0;) {
        listener *each = &incidents->listeners.items[i];
        if (each->thread == wanted->thread && each->scope == wanted->scope && each->stream == wanted->stream) {
            return each;
        }
    }
    return NULL;
}

static uint64_t count_below(const hearing *self, int relation) {
    uint64_t count = 0;
    while (relation-- > 0) {
        count += self->found[relation].count;
    }
    return count;
}

static sw_status describe(const hearing *self, sw_incident_kind kind, sw_error *error) {
    int relation = OWN;
    while (self->found[relation].count == 0) {
        if (relation-- == OTHERS) {
            return SW_OK;
        }
    }
    static const char *const whose[RELATIONS] = {[OTHERS] = " (another thread queued it)",
                                                 [UNCLAIMED] = " (it is not known which thread queued it)",
                                                 [WAITED_FOR] = " (another thread queued it on this stream)",
                                                 [OWN] = ""};
    uint64_t count = self->found[relation].count;
    char lead[80] = "";
    char rest[80] = "";
    if (kind == SW_INCIDENT_REFUSAL) {
        (void)snprintf(lead, sizeof lead, "the device refused %" PRIu64 " %s, the last of ", count,
                       count == 1 ? "launch" : "launches");
    } else if (count > 1) {
        (void)snprintf(lead, sizeof lead, "%" PRIu64 " runs failed, the last in ", count);
    }
    if (count_below(self, relation) > 0) {
        (void)snprintf(rest, sizeof rest, "; and %" PRIu64 " more of other callers", count_below(self, relation));
    }
    return sw_fail(error, self->found[relation].status, "%s%s%s%s", lead, self->found[relation].message,
                   whose[relation], rest);
}

static sw_status tell_kind(sw_incidents *incidents, sw_incident_kind kind, hearing self, sw_error *error) {
    listener *kept = find_listener(incidents, &self.listener);
    if (kept != NULL) {
        self.listener = *kept;
    }
    for (account *each = incidents->accounts; each != NULL; each = each->next) {
        if (each->kind == kind) {
            hear_account(&self, each);
        }
    }
    hear_unclaimed(&self, &incidents->unclaimed[kind], kind);
    self.listener.serials[kind] = incidents->serial;
    self.listener.unclaimed[kind] = incidents->unclaimed[kind].count;
    if (kept != NULL) {
        *kept = self.listener;
    } else if (count_below(&self, OWN) > 0) {
        /* Without the memory, it only hears the same again. */
        (void)SW_PUSH(&incidents->pool, &incidents->listeners, self.listener);
    }
    return describe(&self, kind, error);
}

sw_status sw_incidents_tell(sw_incidents *incidents, sw_scope scope, const void *stream, sw_error *error) {
    const sw_thread_marks *thread = sw_thread_identify();
    hearing start = {thread, {thread->id, scope, stream}};
    pthread_mutex_lock(&incidents->lock);
    sw_status status = tell_kind(incidents, SW_INCIDENT_FAILURE, start, error);
    if (status == SW_OK) {
        status = tell_kind(incidents, SW_INCIDENT_REFUSAL, start, error);
    }
    pthread_mutex_unlock(&incidents->lock);
    return status;
}

uint64_t sw_incidents_take_unheard(sw_incidents *incidents, sw_incident_kind kind, uint64_t known_launch,
                                   sw_error *out_latest) {
    uint64_t count = 0;
    pthread_mutex_lock(&incidents->lock);
    for (account *each = incidents->accounts; each != NULL; each = each->next) {
        uint64_t news = each->kind == kind ? catch_up(each, ANYONE) : 0;
        news -= news > 0 && known_launch != 0 && each->origin.launch == known_launch;
        if (news > 0 && count == 0) {
            sw_error_set(out_latest, each->status, "%s", each->message);
        }
        count += news;
    }
    sw_unclaimed *unclaimed = &incidents->unclaimed[kind];
    if (unclaimed->told < unclaimed->count && count == 0) {
        sw_error_set(out_latest, unclaimed->latest.status, "%s", unclaimed->latest.message);
    }
    count += unclaimed->count - unclaimed->told;
    tell_someone(unclaimed);
    pthread_mutex_unlock(&incidents->lock);
    return count;
}
