/* For the plugins here, which make one module. It comes before runner's headers. */
#ifndef PLUGINS_H
#define PLUGINS_H

#define RN_ABI_NEEDED 1
#define RN_MANY_PLUGINS

/* Fails the plugin's call unless the condition holds. */
#define EXPECT(plugin, condition) \
    do { \
        if (!(condition)) \
            return rn_fail(plugin, "line %d: %s", __LINE__, #condition); \
    } while (0)

#endif
