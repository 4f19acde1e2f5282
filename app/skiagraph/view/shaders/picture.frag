// Window, colour map and backdrop for every picture. core/display.py is its twin in NumPy.
// A picture larger than its place on screen is averaged over up to 4 x 4 taps, so that it does not shimmer.
uniform sampler2D u_picture;
uniform sampler2D u_colours;
uniform bool u_scalar;
uniform vec2 u_window;  // the lowest value shown, and 1 / the range
uniform vec2 u_taps;
uniform vec2 u_pixel;   // a screen pixel's size, as a share of the picture
uniform vec3 u_backdrop;
varying vec2 v_where;

vec4 colour_at(vec2 where) {
    vec4 texel = texture2D(u_picture, where);
    if (!u_scalar) return texel;
    if (!(texel.r < 1.0 || texel.r > 0.0)) return vec4(0.0);  // NaN
    float share = clamp((texel.r - u_window.x) * u_window.y, 0.0, 1.0);
    return texture2D(u_colours, vec2((floor(share * 255.0 + 0.5) + 0.5) / 256.0, 0.5));
}

void main() {
    vec3 sum = vec3(0.0);
    for (float j = 0.5; j < u_taps.y; j += 1.0) {
        for (float i = 0.5; i < u_taps.x; i += 1.0) {
            vec4 colour = colour_at(v_where + (vec2(i, j) / u_taps - 0.5) * u_pixel);
            sum += mix(u_backdrop, colour.rgb, colour.a);
        }
    }
    gl_FragColor = vec4(sum / (u_taps.x * u_taps.y), 1.0);
}
