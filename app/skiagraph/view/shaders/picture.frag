// Window, colour map and backdrop for every picture. core/display.py is its twin in NumPy.
// A picture much larger than its place on screen is averaged over TAPS x TAPS bilinear taps, so that it does
// not shimmer. TAPS and SCALAR are defined at compile time, since software OpenGL is slow at branches.
uniform sampler2D u_picture;
uniform sampler2D u_colours;
uniform vec2 u_window;  // the lowest value shown, and 1 / the range
uniform vec2 u_pixel;   // a screen pixel's size, as a share of the picture
uniform vec3 u_backdrop;
varying vec2 v_where;

vec3 colour_at(vec2 where) {
    vec4 texel = texture2D(u_picture, where);
#if SCALAR
    float present = float(texel.r < 1.0 || texel.r > 0.0);  // not NaN
    float share = present > 0.0 ? clamp((texel.r - u_window.x) * u_window.y, 0.0, 1.0) : 0.0;
    texel = vec4(texture2D(u_colours, vec2((floor(share * 255.0 + 0.5) + 0.5) / 256.0, 0.5)).rgb, present);
#endif
    return mix(u_backdrop, texel.rgb, texel.a);
}

void main() {
    vec3 sum = vec3(0.0);
    for (int j = 0; j < TAPS; ++j) {
        for (int i = 0; i < TAPS; ++i) {
            sum += colour_at(v_where + ((vec2(i, j) + 0.5) / float(TAPS) - 0.5) * u_pixel);
        }
    }
    gl_FragColor = vec4(sum / float(TAPS * TAPS), 1.0);
}
