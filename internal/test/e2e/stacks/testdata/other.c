static volatile long twin = 2;

void in_other_unit(void (*callback)(void)) {
    callback();
    twin++;
}
