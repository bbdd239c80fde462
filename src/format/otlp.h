/* OpenTelemetry's profiles, as of opentelemetry-proto 1.11. */
#ifndef PFL_FORMAT_OTLP_H
#define PFL_FORMAT_OTLP_H

#include "base/cursor.h"
#include "profile/profile.h"

/*
 * Puts an ExportProfilesServiceRequest, with a resource for each set of labels. The events must be
 * times. The ids of its profiles begin with `id`. Without memory, `out` fails.
 */
void pfl_otlp_put_request(const struct perflet_profile *profile, uint64_t id,
                          struct pfl_buffer *out);

/* Whether an ExportProfilesServiceResponse says that profiles were rejected, and why. */
bool pfl_otlp_has_rejected(struct pfl_cursor response, struct pfl_cursor *reason);

#endif
