#include "pipeline/crew.h"

#include "base/macros.h"
#include "base/thread.h"

#include <errno.h>
#include <unistd.h>

static void *help(void *argument)
{
    struct pfl_helper *helper = argument;
    struct pfl_crew *crew = helper->crew;
    while (PFL_RETRY(sem_wait(&helper->go)) == 0 && !crew->is_dismissed) {
        crew->work(crew->context, (size_t)(helper - crew->helpers) + 1);
        sem_post(&crew->done);
    }
    return NULL;
}

bool pfl_crew_grow(struct pfl_crew *crew)
{
    if (crew->helper_count == PFL_LARGEST_CREW - 1)
        return false;
    if (!crew->helper_count)
        sem_init(&crew->done, 0, 0);
    struct pfl_helper *helper = &crew->helpers[crew->helper_count];
    helper->crew = crew;
    sem_init(&helper->go, 0, 0);
    bool has_started = pfl_thread_start(&helper->thread, help, helper) == 0;
    crew->helper_count += has_started;
    return has_started;
}

void pfl_crew_dismiss(struct pfl_crew *crew)
{
    crew->is_dismissed = true;
    for (; crew->helper_count; crew->helper_count--) {
        sem_post(&crew->helpers[crew->helper_count - 1].go);
        pthread_join(crew->helpers[crew->helper_count - 1].thread, NULL);
    }
}

void pfl_crew_run(struct pfl_crew *crew)
{
    for (size_t i = 0; i < crew->helper_count; i++)
        sem_post(&crew->helpers[i].go);
    crew->work(crew->context, 0);
    for (size_t i = 0; i < crew->helper_count; i++)
        PFL_RETRY(sem_wait(&crew->done));
}
