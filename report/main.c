#include "report/commands/dispatch.h"

int main(int argc, char **argv)
{
    return dispatch_main(argc, argv);
}
