#include "java.h"

#include <signal.h>

#define FROM_ONCE "^java;" CART ".main;" CART ".once;" CART
#define NO_INLINING "-XX:CompileCommand=dontinline,com.shop.*::*"
#define JAVA(java) java, "-XX:-UsePerfData", "-XX:CompileCommand=quiet"

/* Each method of Cart that calls others, and those, without the class's name. */
static const char *const callees[][2] = {
    {"", " .main .doze .errand "},
    {".main", " .once .cpuTime "},
    {".once", " .total .routines .calls .guests .deoptimised .descend .sleeper .virtual "},
    {".total", " .seventy .thirty "},
    {".seventy", " .spin "},
    {".thirty", " .spin "},
    {".routines", " .heavy .gift .callBack "},
    {".heavy", " .weigh "},
    {".gift", " .wrap "},
    {".callBack", " .calledBack "},
    {".calledBack", " .spin "},
    {".calls", " $Book.price $Pen.price $Ink.price .locked "},
    {"$Book.price", " .odd1 "},
    {"$Pen.price", " .copy "},
    {"$Ink.price", " .recover "},
    {".odd1", " .even2 "},
    {".even2", " .odd3 "},
    {".odd3", " .even4 "},
    {".recover", " .fail "},
    {".guests", " .hostA .hostB $Loader.load "},
    {".hostA", " $GuestA.applyAsInt "},
    {".hostB", " $GuestB.applyAsInt "},
    {"$GuestA.applyAsInt", " .spin "},
    {"$GuestB.applyAsInt", " .spin "},
    {".deoptimised", " .trusting "},
    {".trusting", " .inlined $Early.size "},
    {".inlined", " .betray $Early.size "},
    {".betray", " .spin .cpuTime "},
    {".descend", " .descend .spin "},

    {".errand", " .total "},
};

void build_cart(const char *javac)
{
    if (access("cart.so", F_OK) == 0)
        return;
    output_of(javac, "-J-XX:TieredStopAtLevel=1", "--release", "11", "-d", ".",
              PROGRAMS "Cart.java");
    assert_true(compile("gcc", "cart.c", "-shared", "-fPIC", "-o", "cart.so"));
}

static bool may_call(const char *caller, const char *callee)
{
    char word[256];
    snprintf(word, sizeof word, " %s ", callee);
    for (size_t i = 0; i < COUNT(callees); i++)
        if (strcmp(callees[i][0], caller) == 0)
            return strstr(callees[i][1], word);
    return false;
}

/* Other classes' frames may come between two of Cart's. Its initialisers run at any time. */
static void expect_legal(const char *line)
{
    const char *caller = strstr(line, ";[truncated]") ? NULL : "";
    char *rest = format("%.*s", (int)(strrchr(line, ' ') - line), line);
    for (const char *frame; (frame = strsep(&rest, ";")) && !strchr(frame, '<');) {
        if (strncmp(frame, "com.shop.Cart", strlen("com.shop.Cart")) != 0 ||
            strstr(frame, "$$Lambda"))
            continue;
        frame += strlen("com.shop.Cart");
        expect(!caller || may_call(caller, frame), "\"%s\" does not call %s: %.3000s", caller,
               frame, line);
        caller = frame;
    }
}

void expect_legal_java_stacks(void)
{
    char *rest = folded_with("--frames=all", "--exact");
    for (const char *line; (line = strsep(&rest, "\n")) && *line;)
        expect_legal(line);
}

void expect_sound_java_stacks(void)
{
    const char *lines = java_stacks();
    expect_share(lines, CART "|\\[anon\\]", "\\[anon\\]|;Interpreter$", 0, 0.01);
    expect_share(lines, CART "|\\[anon\\]|Interpreter", "truncated", 0, 0.02);
    expect_legal_java_stacks();
}

void expect_cart_shares(double tolerance)
{
    const char *lines = java_stacks();
    const char *among = CART ".(seventy|thirty)";
    expect_share(lines, among, FROM_ONCE ".total;" CART ".(seventy|thirty);" CART ".spin", 0.97, 1);
    expect_share(lines, among, "seventy", 0.7 - tolerance, 0.7 + tolerance);
}

void expect_cart_routines(void)
{
    const char *lines = java_stacks();
    expect_share(lines, "weigh_in_c",
                 FROM_ONCE ".routines;" CART ".heavy;" CART
                           ".weigh;Java_com_shop_Cart_weigh;weigh_in_c",
                 0.99, 1);
    expect_share(lines, "wrap_in_c",
                 FROM_ONCE ".routines;" CART ".gift;" CART
                           ".wrap;Java_com_shop_Cart_wrap;wrap_in_c",
                 0.99, 1);
    expect_share(lines, "calledBack",
                 FROM_ONCE ".routines;" CART ".callBack;Java_com_shop_Cart_callBack;" CART
                           ".calledBack",
                 0.99, 1);
}

void expect_cart_calls(void)
{
    const char *lines = java_stacks();
    expect_share(lines, "odd3",
                 FROM_ONCE ".calls;" CART ".Book.price;" CART ".odd1;" CART ".even2;" CART ".odd3",
                 0.99, 1);
    expect_share(lines, "arraycopy|copy_longs", "Cart.Pen.price;" CART ".copy;[^;]*copy", 0.5, 1);
}

void expect_cart_guests(void)
{
    const char *lines = java_stacks();
    expect_share(lines, "hostA.*Cart.spin", FROM_ONCE ".guests;" CART ".hostA;" CART ".GuestA",
                 0.99, 1);
    expect_share(lines, "hostB.*Cart.spin", FROM_ONCE ".guests;" CART ".hostB;" CART ".GuestB",
                 0.99, 1);
}

void expect_cart_deoptimised(void)
{
    expect_share(java_stacks(), "betray.*Cart.spin",
                 FROM_ONCE ".deoptimised;" CART ".trusting;" CART ".inlined;" CART ".betray;", 0.99,
                 1);
}

void check_java_shares(const char *java, const struct launch *launch)
{
    record_with(launch, "-F", "4999", JAVA(java), "com.shop.Cart", "1.2", "shares", "0.3",
                "routines");
    expect_sound_java_stacks();
    expect_cart_shares(0.03);
    expect_cart_routines();
}

/* Every other method is interpreted, so that each call passes through an adapter. */
void check_java_calls(const char *java)
{
    static const char *const ways[][2] = {
        {"-XX:CompileCommand=exclude,com.shop.*::odd*", "-XX:-TieredCompilation"},
        {"-XX:CompileCommand=exclude,com.shop.*::even*", "-XX:TieredStopAtLevel=3"},
        {"-XX:+PreserveFramePointer", "-XX:+UseSerialGC"},
    };
    for (size_t i = 0; i < COUNT(ways); i++) {
        record("-F", "9999", JAVA(java), NO_INLINING, ways[i][0], ways[i][1], "com.shop.Cart",
               "0.4", "calls");
        expect_sound_java_stacks();
        expect_cart_calls();
    }
}

/* The JVM's own log shows that classes were unloaded, and that the method was thrown away. */
void check_java_changing_code(const char *java)
{
    struct process recorder =
        record("-F", "4999", JAVA(java), "-Xbatch", "-Xlog:class+unload", "-XX:+PrintCompilation",
               "-XX:CompileCommand=dontinline,com.shop.*::betray",
               "-XX:CompileCommand=dontinline,com.shop.*::trusting", "com.shop.Cart", "deoptimised",
               "guests", "guests", "guests", "guests");
    expect_text(recorder.out, "unloading class com.shop.Cart$Guest");
    expect_text(recorder.out, "com.shop.Cart::trusting (12 bytes)   made not entrant");
    expect_sound_java_stacks();
    expect_cart_deoptimised();
    expect_cart_guests();
}

void check_java_attaching(const char *java, const struct launch *launch)
{
    struct process jvm =
        start_until_ready(launch, WORDS(JAVA(java), "com.shop.Cart", "sleeper", "0.2", "shares",
                                        "ready", "600", "shares"));
    struct process recorder;
    unlink("perf.data");
    for (int milliseconds = 300;; milliseconds *= 2) { /* on a busy machine it may not get to run */
        recorder = run_with(launch, "./perflet", "record", "--off-cpu", "-p", format("%d", jvm.pid),
                            "--duration", format("%g", milliseconds / 1e3));
        if (recorder.status || milliseconds > 10000 ||
            samples_matching(java_stacks(), "total") >= 150)
            break;
    }
    kill(jvm.pid, SIGKILL);
    finish(jvm);
    expect_status(recorder, 0);
    expect_sound_java_stacks();
    expect_cart_shares(0.2);
    expect_share(folded_with("--frames=language", "--event=off-cpu"), "^sleeper",
                 "^sleeper;java.lang.Thread.run;(java.lang.Thread.runWith;)?" CART
                 ".doze;java.lang.Thread.sleep.*;JVM_Sleep",
                 0.99, 1);
}
