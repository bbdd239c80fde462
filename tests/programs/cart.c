/* The native methods of Cart.java. It needs no JDK to build: JNI fixes the places of its functions.
 */
#include <stdint.h>
#include <time.h>

#define OPAQUE __attribute__((noinline))

enum {
    GET_STATIC_METHOD_ID = 113,
    CALL_STATIC_INT_METHOD = 129,
};

typedef void *const *const *jni;

int64_t Java_com_shop_Cart_cpuTime(void);
uint32_t Java_com_shop_Cart_weigh(jni env, void *class, uint32_t rounds);
uint32_t Java_com_shop_Cart_wrap(jni env, void *class, uint32_t rounds);
uint32_t Java_com_shop_Cart_callBack(jni env, void *class, uint32_t rounds);

int64_t Java_com_shop_Cart_cpuTime(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static OPAQUE uint32_t weigh_in_c(uint32_t rounds)
{
    volatile uint32_t sum = 0;
    while (rounds--)
        sum += rounds;
    return sum;
}

static OPAQUE uint32_t wrap_in_c(uint32_t rounds)
{
    volatile uint32_t sum = 0;
    while (rounds--)
        sum ^= rounds;
    return sum;
}

uint32_t Java_com_shop_Cart_weigh(jni env, void *class, uint32_t rounds)
{
    (void)env, (void)class;
    return weigh_in_c(rounds) + 1;
}

uint32_t Java_com_shop_Cart_wrap(jni env, void *class, uint32_t rounds)
{
    (void)env, (void)class;
    return wrap_in_c(rounds) + 1;
}

uint32_t Java_com_shop_Cart_callBack(jni env, void *class, uint32_t rounds)
{
    void *(*find)(jni, void *, const char *, const char *) = (*env)[GET_STATIC_METHOD_ID];
    uint32_t (*call)(jni, void *, void *, ...) = (*env)[CALL_STATIC_INT_METHOD];
    return call(env, class, find(env, class, "calledBack", "(I)I"), rounds) + 1;
}
