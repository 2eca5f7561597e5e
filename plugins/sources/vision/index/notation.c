#include "notation.h"

#include "core/base/macros.h"
#include "core/base/text.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#define DIGITS "0123456789"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { MAX_NUMBER_BYTES = 64 };

static const char currencies[] = "USD, EUR, GBP, CHF, JPY, CNY, INR, CAD, AUD, SEK, NOK, DKK, PLN, "
                                 "CZK, BRL, RUB, Rs, kr, zł, Kč, 円, 元";
static const char usual_units[] =
    "%, ‰, °, °C, °F, deg, rad, nm, µm, μm, um, mm, cm, dm, m, km, in, ft, px, mm², cm², m², km², "
    "mm2, cm2, m2, ha, mm³, cm³, m³, mm3, cm3, m3, ml, cl, l, µg, μg, mg, g, kg, t, oz, lb, lbs, "
    "ms, s, sec, min, h, days, weeks, months, years, yrs, m/s, km/h, mph, Hz, kHz, Pa, kPa, MPa, "
    "bar, psi, mV, V, mA, W, kW, kWh, kJ, kcal, dB, ppm, mg/l, g/l";

/* Spreadsheets also use blanks that do not break. */
static const char *after_blank(const char *text)
{
    static const char *const blanks[] = {" ", "\u00a0", "\u202f", "\u2009"};

    for (size_t i = 0; i < COUNT(blanks); i++)
        if (after_prefix(text, blanks[i]))
            return text + strlen(blanks[i]);
    return text;
}

static const char *after_sign(const char *text, bool *is_negative)
{
    const char *after_minus = *text == '-' ? text + 1 : after_prefix(text, "\u2212");

    *is_negative = after_minus;
    return after_minus ? after_minus : text + (*text == '+');
}

/* €, US$ or CHF */
static size_t currency_at(const char *text)
{
    const size_t letters = MIN(2, strspn(text, CAPITALS));
    utf8proc_int32_t sign;
    const utf8proc_ssize_t length = utf8proc_iterate((const uint8_t *)text + letters, -1, &sign);
    char code[MAX_UNIT_BYTES];

    if (length > 0 && utf8proc_category(sign) == UTF8PROC_CATEGORY_SC)
        return letters + (size_t)length;
    snprintf(code, sizeof code, "%.*s", (int)strcspn(text, DIGITS " -"), text);
    return position_in(currencies, code) >= 0 ? strlen(code) : 0;
}

/* The mark at the start of `text`, if exactly three digits follow it. */
static const char *after_thousands_mark(const char *text, char *mark)
{
    const char *rest = *text && strchr(".,'", *text)  ? text + 1
                       : after_prefix(text, "\u2019") ? text + strlen("\u2019")
                                                      : after_blank(text);

    *mark = (char)(rest == text + 1 ? *text : ' ');
    return rest > text && strspn(rest, DIGITS) == 3 ? rest : NULL;
}

/* Copies the number as strtod reads it, and returns what follows. */
static const char *scan_digits(const char *text, amount *self, char *plain)
{
    const size_t leading = strspn(text, DIGITS);
    const bool may_have_groups = leading && leading <= 3 && *text != '0';
    const char *group;
    int groups = 0;
    char mark;

    plain = mempcpy(plain, text, leading);
    for (text += leading; may_have_groups && (group = after_thousands_mark(text, &mark)) &&
                          (!groups || mark == self->thousands_mark);
         text = group + 3) {
        /* A lone point or comma, with no further digits to explain it. */
        if (!groups++ && strchr(".,", mark) &&
            !(strspn(group + 3, ".,") && isdigit((uint8_t)group[4]))) {
            self->is_doubtful = true;
            break;
        }
        self->thousands_mark = mark;
        plain = mempcpy(plain, group, 3);
    }
    if ((*text == '.' || *text == ',') && *text != self->thousands_mark &&
        (isdigit((uint8_t)text[1]) || !text[1])) {
        self->decimal_mark = *text++;
        *plain++ = '.';
        while (isdigit((uint8_t)*text))
            *plain++ = *text++;
    }
    if (tolower((uint8_t)*text) == 'e' &&
        isdigit((uint8_t)text[1 + (text[1] == '-' || text[1] == '+')])) {
        self->is_doubtful = false;
        *plain++ = *text++;
        do
            *plain++ = *text++;
        while (isdigit((uint8_t)*text));
    }
    *plain = '\0';
    return text;
}

static bool take_unit(const char *text, amount *self)
{
    const size_t used = strlen(self->unit), room = sizeof self->unit - used;

    if (*text && (size_t)snprintf(self->unit + used, room, "%s", text) >= room)
        return false;
    self->is_money |= *text && currency_at(text) == strlen(text);
    self->has_usual_unit = self->is_money || (*text && position_in(usual_units, text) >= 0);
    return !*text || (!used && self->has_usual_unit) ||
           (!strpbrk(text, DIGITS ",;|") && !strchr("._-+", *text));
}

bool scan_amount(const char *text, amount *self)
{
    char plain[MAX_NUMBER_BYTES], *end;
    bool is_negative;

    *self = (amount){0};
    if (strlen(text) >= sizeof plain)
        return false;
    const char *rest = after_sign(text, &is_negative);
    const size_t currency = currency_at(rest);

    if (currency) {
        const bool has_sign = rest > text;

        self->is_money = true;
        memcpy(self->unit, rest, currency);
        rest = after_blank(rest + currency);
        rest = has_sign ? rest : after_sign(rest, &is_negative);
    }
    rest = scan_digits(rest, self, plain);
    const double size = strtod(plain, &end);

    self->value = is_negative ? 0 - size /* which is never -0 */ : size;
    return end > plain && size <= FLT_MAX && take_unit(after_blank(rest), self);
}

double amount_in(const char *text)
{
    amount amount;

    return scan_amount(text, &amount) && (amount.has_usual_unit || !*amount.unit) ? amount.value
                                                                                  : NAN;
}
