/* An addon for Node, whose callBack(f) spins and then calls f. It declares what it uses of
 * Node-API. */
#include <stddef.h>

int napi_get_cb_info(void *env, void *info, size_t *count, void **arguments, void **receiver,
                     void **data);
int napi_call_function(void *env, void *receiver, void *function, size_t count,
                       void *const *arguments, void **result);
int napi_create_function(void *env, const char *name, size_t length,
                         void *(*callback)(void *env, void *info), void *data, void **result);
int napi_set_named_property(void *env, void *object, const char *name, void *value);
void *napi_register_module_v1(void *env, void *exports);

/* About as long as the callback. A volatile counter's speed varies widely between processors. */
__attribute__((noinline)) static void spin(void)
{
    for (unsigned i = 0, sum = 0; i < 500000; i++) {
        sum = sum * 31 + i;
        __asm__ volatile("" : "+r"(sum));
    }
}

static void *call_back(void *env, void *info)
{
    size_t count = 1;
    void *function;
    void *receiver;
    void *result = NULL;
    napi_get_cb_info(env, info, &count, &function, &receiver, NULL);
    spin();
    napi_call_function(env, receiver, function, 0, NULL, &result);
    return result;
}

void *napi_register_module_v1(void *env, void *exports)
{
    void *function;
    napi_create_function(env, NULL, 0, call_back, NULL, &function);
    napi_set_named_property(env, exports, "callBack", function);
    return exports;
}
