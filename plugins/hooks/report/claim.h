/* Where the page goes. Both refuse a name that another file has. */
#ifndef REPORT_CLAIM_H
#define REPORT_CLAIM_H

#include "folder.h"

rn_status claim_page_of_run(rn_hook *, path *page);
rn_status claim_page_of_test(rn_hook *, const char *file, path *page);

#endif
