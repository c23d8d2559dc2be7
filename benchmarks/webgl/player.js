// Carries out the webgl backend's driver calls in a WebGL 2 context. browser.py sends them.

class Player {
  constructor() {
    const gl = (this.gl = document.createElement("canvas").getContext("webgl2"));
    if (!gl) throw new Error("this browser has no WebGL 2");
    for (const name of ["EXT_color_buffer_float", "EXT_float_blend"]) {
      if (!gl.getExtension(name)) throw new Error(`this browser has no ${name}`);
    }
    gl.pixelStorei(gl.UNPACK_ALIGNMENT, 1);
    gl.blendFunc(gl.ONE, gl.ONE);
    this.textures = new Map();
    this.programs = new Map();
    this.lastRead = null;
  }

  facts() {
    const gl = this.gl;
    const debug = gl.getExtension("WEBGL_debug_renderer_info");
    return {
      renderer: gl.getParameter(debug ? debug.UNMASKED_RENDERER_WEBGL : gl.RENDERER),
      version: gl.getParameter(gl.VERSION),
      side: Math.min(gl.getParameter(gl.MAX_TEXTURE_SIZE), ...gl.getParameter(gl.MAX_VIEWPORT_DIMS)),
    };
  }

  play(commands) {
    for (const [name, ...rest] of commands) this[name](...rest);
  }

  check() {
    const error = this.gl.getError();
    if (error) throw new Error(`WebGL error 0x${error.toString(16)}`);
  }

  compile(name, vertex, fragment) {
    const gl = this.gl;
    const program = gl.createProgram();
    for (const [kind, text] of [[gl.VERTEX_SHADER, vertex], [gl.FRAGMENT_SHADER, fragment]]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, text);
      gl.compileShader(shader);
      if (!gl.getShaderParameter(shader, gl.COMPILE_STATUS)) {
        throw new Error(`${name}: ${gl.getShaderInfoLog(shader)}`);
      }
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) {
      throw new Error(`${name}: ${gl.getProgramInfoLog(program)}`);
    }
    const uniforms = [];
    for (let n = 0; n < gl.getProgramParameter(program, gl.ACTIVE_UNIFORMS); n++) {
      const { name, type } = gl.getActiveUniform(program, n);
      uniforms.push([name.replace("[0]", ""), type, gl.getUniformLocation(program, name)]);
    }
    this.programs.set(name, { program, uniforms });
  }

  create(id, channels, channel, width, height) {
    const gl = this.gl;
    const layout = { 1: "R", 2: "RG", 4: "RGBA" }[channels];
    const texture = gl.createTexture();
    gl.bindTexture(gl.TEXTURE_2D, texture);
    const storage = gl[layout + { u1: "8UI", u2: "16UI", u4: "32UI", f4: "32F" }[channel]];
    gl.texStorage2D(gl.TEXTURE_2D, 1, storage, width, height);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
    const framebuffer = gl.createFramebuffer();
    gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texture, 0);
    this.textures.set(id, { texture, framebuffer, layout, channel, width });
  }

  destroy(id) {
    this.gl.deleteFramebuffer(this.textures.get(id).framebuffer);
    this.gl.deleteTexture(this.textures.get(id).texture);
    this.textures.delete(id);
  }

  write(id, where, base64) {
    const gl = this.gl;
    const { texture, layout, channel } = this.textures.get(id);
    const [Items, type] = {
      u1: [Uint8Array, gl.UNSIGNED_BYTE],
      u2: [Uint16Array, gl.UNSIGNED_SHORT],
      u4: [Uint32Array, gl.UNSIGNED_INT],
    }[channel];
    const data = new Items(Uint8Array.from(atob(base64), (c) => c.charCodeAt(0)).buffer);
    gl.bindTexture(gl.TEXTURE_2D, texture);
    const format = gl[`${layout === "R" ? "RED" : layout}_INTEGER`];
    gl.texSubImage2D(gl.TEXTURE_2D, 0, ...where, format, type, data);
  }

  // Four 32-bit channels are the one form in which WebGL 2 must read every integer texture.
  read(id, where) {
    const gl = this.gl;
    this.lastRead = new Uint32Array(4 * where[2] * where[3]);
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.textures.get(id).framebuffer);
    gl.readPixels(...where, gl.RGBA_INTEGER, gl.UNSIGNED_INT, this.lastRead);
  }

  lastReadAsBase64() {
    return btoa(Array.from(new Uint8Array(this.lastRead.buffer), (b) => String.fromCharCode(b)).join(""));
  }

  draw(name, target, textures, values, primitive, vertices, blend) {
    const gl = this.gl;
    const { program, uniforms } = this.programs.get(name);
    gl.useProgram(program);
    let unit = 0;
    for (const [name, type, location] of uniforms) {
      if (name in textures) {
        gl.activeTexture(gl.TEXTURE0 + unit);
        gl.bindTexture(gl.TEXTURE_2D, this.textures.get(textures[name]).texture);
        gl.uniform1i(location, unit++);
      } else if (type === gl.UNSIGNED_INT_VEC4) {
        gl.uniform4uiv(location, values[name]);
      } else {
        gl.uniform1uiv(location, [values[name]].flat());
      }
    }
    if (blend) {
      gl.enable(gl.BLEND);
      gl.blendEquation(gl[blend]);
    } else {
      gl.disable(gl.BLEND);
    }
    const { framebuffer, width } = this.textures.get(target);
    gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
    gl.viewport(0, 0, width, width);
    gl.drawArrays(gl[primitive], 0, vertices);
  }
}

window.player = new Player();
