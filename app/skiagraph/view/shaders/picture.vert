// A rectangle on screen, with the picture's row 0 at its top.
uniform vec4 u_place;  // left, top, width and height, as shares of the pane
attribute vec2 a_corner;
varying vec2 v_where;

void main() {
    v_where = a_corner;
    vec2 share = u_place.xy + a_corner * u_place.zw;
    gl_Position = vec4(2.0 * share.x - 1.0, 1.0 - 2.0 * share.y, 0.0, 1.0);
}
